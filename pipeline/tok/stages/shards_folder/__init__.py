"""What `tok shard` and `tok import` share, since both write folders of shards."""
