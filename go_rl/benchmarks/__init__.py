"""Private: measurements of speed, beside other programs where they are installed."""
