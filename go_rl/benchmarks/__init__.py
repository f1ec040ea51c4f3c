"""Private: measurements of speed and accuracy, beside other programs where they are installed."""
