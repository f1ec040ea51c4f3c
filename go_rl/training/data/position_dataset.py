"""`go_rl.PositionDataset`: our supervised dataset, for a training loop of the user's own."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import default_collate
from torch.utils.data._utils.collate import default_collate_fn_map  # torch documents this as the way to extend it.

from go_rl.common.errors import InputError
from go_rl.games import Batch
from go_rl.nets.backends.hardware import keep_freed_memory
from go_rl.nets.encoders import NEWEST_ENCODER, load_encoder
from go_rl.nets.losses import Targets
from go_rl.records.record import Record, game_of_all
from go_rl.training.data.batches import augment
from go_rl.training.data.dataset import Dataset


class PositionDataset(torch.utils.data.Dataset[dict[str, Tensor]]):
    """The positions of some records, with their search targets if they have any. All is for the player to move.

    An item has `planes` [P, S, S], `legal` bool [A], `policy` [A], `value` [] and `ownership` [S * S]. The last two are
    NaN where unknown. With `augment`, each item comes in a random symmetry, drawn from torch's generator.
    """

    def __init__(
        self, records: Iterable[Record], encoder: Callable[[Batch], Any] | str | None = None, augment: bool = True
    ) -> None:
        records = list(records)
        sizes = sorted({record.size for record in records})
        if len(sizes) != 1:
            found = (
                f"these have the sizes {sizes}: choose one with read_records(size=...)" if sizes else "there are none"
            )
            raise InputError(f"a dataset needs records of one board size, and {found}")
        keep_freed_memory()
        self._game, self._augment = game_of_all(records), augment
        self._dataset = Dataset(self._game, load_encoder(encoder or NEWEST_ENCODER, self._game), records, endings=True)

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        return dict(self.__getitems__([index])[0])

    def __getitems__(self, indices: Sequence[int]) -> Sequence[dict[str, Tensor]]:
        """A DataLoader asks for a whole batch through this, so that its positions are replayed together."""
        wanted = np.array(indices, np.int64)
        if ((wanted < -len(self)) | (wanted >= len(self))).any():
            raise IndexError(f"the dataset has {len(self)} positions")
        samples = self._dataset.samples(wanted % len(self))
        if self._augment:
            samples = augment(samples, self._game, first=int(torch.randint(len(self._game.symmetries), ())))
        return _Items(Targets(*map(torch.from_numpy, samples)).for_users())


class _Item(dict[str, Tensor]):
    """One of `_Items`. A DataLoader chooses how to collate a batch by the type of its first item."""


class _Items(Sequence[dict[str, Tensor]]):
    """Items that are stacked already. Splitting them up for a DataLoader to stack again would halve its speed."""

    def __init__(self, stacked: dict[str, Tensor]) -> None:
        self.stacked = stacked

    def __len__(self) -> int:
        return len(self.stacked["value"])

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return list(self)[row]
        return _Item({key: tensor[row] for key, tensor in self.stacked.items()})


def _collate(items: Sequence[dict[str, Tensor]], **_: Any) -> dict[str, Tensor]:
    return items.stacked if isinstance(items, _Items) else default_collate([dict(item) for item in items])


default_collate_fn_map[_Item] = _collate
