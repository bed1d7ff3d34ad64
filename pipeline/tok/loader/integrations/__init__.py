"""All that knows of torch's DataLoader, Accelerate or Trainer."""
