"""Private: from games to batches. Read `game_store.py`, `dataset.py`, `replay_buffer.py` and `batches.py`."""
