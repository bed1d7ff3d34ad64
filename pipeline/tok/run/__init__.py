"""Jobs, and the threads, processes, job arrays and Ray clusters that run them."""
