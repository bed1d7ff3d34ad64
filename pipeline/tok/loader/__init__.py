"""From stored rows to batches: order, gather, task, device."""
