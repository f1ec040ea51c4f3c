from pathlib import Path

CHOICE = int(Path("model.txt").read_text())


class Agent:
    def __init__(self, game):
        pass

    def get_move(self, state, time_limit):
        return state.legal_actions()[CHOICE]
