"""The calls that say which rows come in which order."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from html import escape
from typing import Any, Generic, Literal, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _torch
from ._columns import MaskedLabels, labels
from ._dtypes import name_of
from ._errors import Error
from ._formats import Format, hugging_face_row, prepared
from ._loader import Loader
from ._schema import Schema

R = TypeVar("R")
S = TypeVar("S", bound="Selection[Any]")
Batch = dict[str, Any]
Key = str | Sequence[str]
Size = int | tuple[int, int] | None


def names_of(key: Key) -> list[str]:
    return [key] if isinstance(key, str) else list(key)


class Selection(Generic[R]):
    """What a `Dataset` and a `Reader` share. No call changes it; each gives a new one."""

    _reader: _native.Reader
    _recipe: tuple[Any, ...]  # The call that made it, which is what a pickle holds.
    _class: Any = None
    _format: Format = "numpy"
    _epoch = 0
    _is_sharded = False
    _is_windowed = False
    _is_workers_own = False  # A DataLoader's worker has chosen these rows itself.

    def _made(self, cls: type[S], native: _native.Reader, call: tuple[Any, ...], **changes: Any) -> S:
        made = cls.__new__(cls)
        kept = {name: value for name, value in vars(self).items() if name != "schema"}
        vars(made).update(kept, _reader=native, _recipe=(replay, (self, *call)), **changes)
        return made

    def _with(self, native: _native.Reader, call: tuple[Any, ...], **changes: Any) -> Self:
        return self._made(type(self), native, call, **changes)

    def _ordered(self, native: _native.Reader, call: tuple[Any, ...], **changes: Any) -> "Reader[R]":
        native.check()
        return self._made(Reader, native, call, **changes)

    def _chosen(self) -> dict[str, bool]:
        return {"_is_workers_own": self._is_workers_own or _torch.worker() is not None}

    def _worker_part(self) -> tuple[int, int] | None:
        return None if self._is_workers_own else _torch.worker()

    @cached_property
    def schema(self) -> Schema:
        """The schema of the rows."""
        return Schema(self._reader.schema())

    def select(self, *names: str) -> Any:
        """Reads only these fields. Rows are dicts then."""
        return self._with(self._reader.select(names), ("select", *names), _class=None)

    def cast(self, name: str, dtype: Any, rounding: Literal["exact", "nearest"] = "exact") -> Any:
        """Has the workers cast a field. A value that would change, or with `nearest` overflow, fails at its row."""
        return self._with(
            self._reader.cast(name, name_of(dtype), rounding), ("cast", name, dtype, rounding), _class=None
        )

    def with_format(self, format: Format) -> Self:
        """Gives arrays of `numpy`, `torch` or `jax`, or what Hugging Face's `with_format("numpy")` gives.

        With `huggingface`, integers are `int64`, floats are rounded to `float32`, a null number is NaN, and a
        column is stacked wherever its rows happen to have one shape.
        """
        prepared(self._reader, format)
        return self._with(self._reader, ("with_format", format), _format=format)

    def filter(self, key: Key, predicate: Callable[..., ArrayLike]) -> Self:
        """Keeps the rows for which `predicate` is true.

        It is called once, now, with the whole column of each name in `key`, and returns a `bool` for each row. A
        masked entry counts as false. Later reads skip the pages that hold no match.
        """
        keys = self._reader.keys(names_of(key))
        found = predicate(*columns_of(keys).values())
        mask = np.ma.filled(found, False) if isinstance(found, np.ma.MaskedArray) else np.asarray(found)
        if (mask.dtype != bool and mask.size) or mask.shape != (keys.len(),):
            raise Error(
                f"expected the predicate to give bool[{keys.len()}], found {mask.dtype}{list(mask.shape)}"
            )
        return self._masked(np.packbits(mask.astype(bool, copy=False)), len(mask))

    def query(self, condition: str) -> Self:
        """Keeps the rows for which a condition in SQL is true, such as `episode in (3, 7) and meta.robot != 'r2'`."""
        return self._with(self._reader.query(condition), ("query", condition), **self._chosen())

    def stats(self) -> dict[str, dict[str, Any]]:
        """Reads all rows, and gives for each field what `dtype stats --json` prints."""
        return {field.pop("name"): field for field in json.loads(self._reader.statistics())}

    def _masked(self, bits: NDArray[np.uint8], rows: int) -> Self:
        return self._with(self._reader.filter(bits, rows), ("_masked", bits, rows), **self._chosen())

    def split(self, key: Key, fraction: float, seed: int = 0) -> tuple[Self, Self]:
        """Training and validation rows, where validation gets about `fraction` of the distinct keys.

        Rows of one key stay together, and no row changes sides as the dataset grows.
        """
        rest, held = (
            self._with(side, ("_side", key, fraction, seed, index))
            for index, side in enumerate(self._reader.split(names_of(key), fraction, seed))
        )
        return rest, held

    def _side(self, key: Key, fraction: float, seed: int, index: int) -> Self:
        return self.split(key, fraction, seed)[index]

    def threads(self, count: int) -> Self:
        """Sets how many threads read and decode. The default is one a core, and more on an object store."""
        return self._with(self._reader.threads(count), ("threads", count))

    def shuffle(self, seed: int, window_bytes: int | None = None) -> "Reader[R]":
        """Shuffles, in the same order as Rust does, holding up to `window_bytes` of rows; by default 256 MiB."""
        return self._ordered(self._reader.shuffle(seed, window_bytes), ("shuffle", seed, window_bytes))

    def epoch(self, epoch: int) -> "Reader[R]":
        """Picks the epoch, each of which has its own shuffled order. A loader has `set_epoch`."""
        return self._ordered(self._reader.epoch(epoch), ("epoch", epoch), _epoch=epoch)

    def shard(self, rank: int, world: int) -> "Reader[R]":
        """Takes the share of `rank` among `world`. Each row goes to one rank, and all get as many batches."""
        return self._ordered(
            self._reader.shard(rank, world), ("shard", rank, world), _is_sharded=True, **self._chosen()
        )

    def drop_remainder(self) -> "Reader[R]":
        """Gives only full batches, and leaves out the rest of the epoch."""
        return self._ordered(self._reader.drop_remainder(), ("drop_remainder",))

    def windows(self, length: int, stride: int = 1) -> "Reader[Any]":
        """Groups the rows into runs of `length` neighbours, one at every `stride`th row. A batch gets that axis."""
        return self._ordered(
            self._reader.windows(length, stride), ("windows", length, stride), _is_windowed=True
        )

    def within(self, key: Key) -> "Reader[R]":
        """Lets no window or offset cross a change in `key`."""
        return self._ordered(self._reader.within(names_of(key)), ("within", key))

    def offsets(self, fields: Mapping[str, Iterable[int]]) -> "Reader[Any]":
        """Gives each named field its values at these distances from the row, along a new first axis.

        Every row is an anchor, and other fields have the anchor's value. An offset that leaves the episode, as
        `within` and filters bound it, gives the nearest row inside and is marked in a field `<name>_is_pad`.
        """
        listed = {name: list(offsets) for name, offsets in fields.items()}
        return self._ordered(self._reader.offsets(list(listed.items())), ("offsets", listed), _class=None)

    def weights(self, weights: str | ArrayLike, draws: int | None = None) -> "Reader[R]":
        """Draws rows in proportion to a column, or to an array with an entry for each selected row.

        Each row comes its expected number of times, rounded up or down at random. An epoch has `draws` rows; by
        default as many as are selected.
        """
        if isinstance(weights, str):
            return self._drawn(self._reader.weights(weights), ("weights", weights), draws)
        given = np.array(np.ma.filled(np.ma.asarray(weights, np.float64), np.nan))
        if given.ndim != 1:
            raise Error(f"expected a weight for each row, found the shape {list(given.shape)}")
        return self._drawn(self._reader.weights_given(given), ("weights", given), draws)

    def balance(self, key: Key, draws: int | None = None) -> "Reader[R]":
        """Draws each distinct value of `key` equally often, in an epoch of `draws` rows as with `weights`."""
        return self._drawn(self._reader.balance(names_of(key)), ("balance", key), draws)

    def _drawn(self, native: _native.Reader, call: tuple[Any, ...], draws: int | None) -> "Reader[R]":
        return self._ordered(native if draws is None else native.draws(draws), (*call, draws))

    def pack(
        self,
        name: str,
        length: int,
        *,
        whole: bool = False,
        too_long: Literal["error", "split", "truncate", "skip"] = "error",
        along: Key = (),
        pad: Mapping[str, Any] | None = None,
        lengths: str | None = None,
    ) -> "Reader[Any]":
        """Joins the rows of a field along its first axis, and cuts them into packs of `length` tokens.

        A pack also has `<name>_segments`, which numbers the rows in it from 1 with 0 for padding, and
        `<name>_positions`. Other fields are left out, unless their first axis has the same name.

        Args:
            name: The field of tokens.
            length: The tokens of a pack.
            whole: Cuts no row.
            too_long: With `whole`, what becomes of a row that is longer than a pack.
            along: More fields to pack, which have a value for each token.
            pad: The fill for each field that is not padded with zeros.
            lengths: A column with each row's length. Without it, the tokens are read now to find those.
        """
        fills = list((pad or {}).items())
        return self._packed(
            name,
            length,
            {
                "whole": whole,
                "too_long": too_long,
                "along": names_of(along),
                "pad": fills,
                "lengths": lengths,
            },
        )

    def _packed(self, name: str, length: int, packing: dict[str, Any]) -> "Reader[Any]":
        return self._ordered(
            self._reader.pack(name, length, packing), ("_packed", name, length, packing), _class=None
        )

    def group_by_length(self, name: str) -> "Reader[R]":
        """Puts rows of similar length in one batch. `name` has a first axis, or is a text or the lengths."""
        return self._ordered(self._reader.group_by_length(name), ("group_by_length", name))

    def skip_bad_rows(self, limit: int) -> "Reader[R]":
        """Leaves up to `limit` bad rows out of this rank's epoch. `Loader.bad_rows` lists them.

        Their batches are shorter, and may be empty, so ranks stay in step. A failing store is still an error.
        """
        return self._ordered(self._reader.skip_bad_rows(limit), ("skip_bad_rows", limit))

    def prepare_images(
        self,
        name: str,
        *,
        resize: Size = None,
        center_crop: Size = None,
        random_resized_crop: Size = None,
        scale: tuple[float, float] = (0.08, 1.0),
        ratio: tuple[float, float] = (3 / 4, 4 / 3),
        flip: float = 0.0,
        nearest: bool = False,
        channels_first: bool = False,
    ) -> Any:
        """Has the workers do to a field's images what torchvision's transforms of these names do, in this order.

        What is random follows the shuffle's seed, the epoch and the row. All fields and frames of a row get the same
        crop and flip.

        Args:
            name: A field of `uint8` images.
            resize: The shorter side, or the height and the width.
            center_crop: A side, or the height and the width.
            random_resized_crop: The same.
            scale: The random part's least and largest share of the area.
            ratio: Its least and largest width over its height.
            flip: The probability that left and right are swapped.
            nearest: Blends no pixels, as a mask of classes needs.
            channels_first: Gives `[channels, height, width]`.
        """
        sizes = {"resize": resize, "center_crop": center_crop, "random_resized_crop": random_resized_crop}
        others = {
            "scale": scale,
            "ratio": ratio,
            "flip": flip,
            "nearest": nearest,
            "channels_first": channels_first,
        }
        return self._prepared(name, sizes | others)

    def _prepared(self, name: str, steps: dict[str, Any]) -> Any:
        return self._with(self._reader.prepare_images(name, steps), ("_prepared", name, steps), _class=None)

    def batches(
        self, size: int, *, format: Format | None = None, pad: Mapping[str, Any] | None = None
    ) -> Loader[Batch]:
        """A loader of dicts of `size` rows. The last may be shorter.

        A field of fixed shape is an array, and one with wildcards a `Ragged`. Arrays are writable, and no later
        batch changes them.

        Args:
            size: The rows of a batch.
            format: See `with_format`. With `jax`, a value that 32 bits cannot hold is an error, unless
                `jax_enable_x64` is set.
            pad: The fill for each field that the workers pad. Its column is then what `Ragged.padded` gives.
        """
        return Loader(self, size, format or self._format, pad or {})

    def __iter__(self) -> Iterator[R]:
        """The rows, or with `windows` a batch for each window."""
        if not self._is_sharded:
            _torch.warn_if_distributed()
        reader, convert = prepared(self._reader, self._format, for_rows=not self._is_windowed)
        resume = None, self._worker_part() or (0, 1), 0
        if self._is_windowed or self._format == "huggingface":
            return map(self._from_batch_of_one(convert), reader.singles(resume))
        rows = reader.rows(resume)
        return map(finish, rows) if (finish := self._finish_row(convert)) else rows

    def _finish_row(self, convert: Any) -> Any:
        return self._class.load if self._class else convert

    def _from_batch_of_one(self, convert: Any) -> Callable[[Batch], Any]:
        if self._is_windowed:
            return convert or (lambda window: window)
        return hugging_face_row

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe

    def _summary(self) -> str:
        return f"{type(self).__name__} of {self._reader.len():,} {'windows' if self._is_windowed else 'rows'}"

    def __repr__(self) -> str:
        return "\n".join([self._summary(), *repr(self.schema).splitlines()[1:]])

    def _repr_html_(self) -> str:
        return f"<p><b>{escape(self._summary())}</b></p>{self.schema._repr_html_()}"


def replay(selection: Selection[Any], method: str, *arguments: Any) -> Any:
    return getattr(selection, method)(*arguments)


def columns_of(reader: _native.Reader) -> Batch:
    """Whole columns, in which a label knows its names."""
    columns = reader.take_batch(None)
    for field in Schema(reader.schema()):
        if field.labels is not None and not field.lists:
            own = columns[field.name]
            named = labels(np.ma.getdata(own), field.labels)
            columns[field.name] = MaskedLabels(named, own.mask) if field.nullable else named
    return columns


class Reader(Selection[R], _torch.IterableDataset):
    """Rows in the order of an epoch. It has no indices: iterate it, or ask for `batches`."""

    def __len__(self) -> int:
        """The rows, windows or packs that this rank gets."""
        return self._reader.singles((None, (0, 1), 0)).__length_hint__()


def mix(sources: Iterable[tuple[Selection[R], float]], rows: int | None = None) -> Reader[R]:
    """One epoch of `rows` from several sources with their weights; by default of as many as they have together.

    Shares are exact to a row, and even along the epoch. A small source repeats with a new shuffle once all its rows
    have come, and a large one goes on in the next epoch where it stopped. Filter the sources, and shuffle and shard the
    mix.
    """
    sources = list(sources)
    native = _native.Reader.mix([(source._reader, weight) for source, weight in sources], rows)
    if len({(source._class, source._format) for source, _ in sources}) > 1:
        raise Error("the sources of a mix have different row classes or formats")
    is_workers_own = any(source._is_workers_own for source, _ in sources)
    mixed: Reader[R] = sources[0][0]._made(Reader, native, (), _is_workers_own=is_workers_own)
    mixed._recipe = mix, (sources, rows)
    return mixed
