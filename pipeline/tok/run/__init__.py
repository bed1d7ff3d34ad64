"""Jobs, and the threads, job arrays and Ray clusters that run them."""
