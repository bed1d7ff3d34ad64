"""What every layer needs: errors, options, the integer hash, arrays, sizes, threads and progress."""
