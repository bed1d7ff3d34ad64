"""What every layer needs: errors, the integer hash, arrays, sizes and progress."""
