"""Private: game search. It sees a game and an evaluator, never Go or torch."""
