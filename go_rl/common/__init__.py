"""Private: what every layer may use. It imports no other layer."""
