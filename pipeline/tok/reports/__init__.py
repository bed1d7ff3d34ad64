"""Commands that only look: inspect, verify, compare, bench, cat, encode and decode."""
