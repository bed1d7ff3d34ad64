"""What every layer needs: errors, the integer hash, output folders and running jobs."""
