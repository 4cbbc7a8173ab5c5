"""Vectorised tokenization: a batch of texts as arrays of token ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from auditnb.arrays import Bools, Ints
from auditnb.arrow import convert
from auditnb.text.tokenizer import CLAUSE_MARKS, TOKEN_PATTERN, TOKENIZER_VERSION, normalise_text


@dataclass(frozen=True)
class Tokens:
    """Token occurrences in a batch of texts. `ids` and `text` have one entry per occurrence."""

    names: pa.Array
    """Distinct strings."""
    ids: Ints
    """An index into `names`."""
    text: Ints
    """The index of the text."""

    def filter_occurrences(self, mask: Bools) -> Tokens:
        return Tokens(self.names, self.ids[mask], self.text[mask])

    def mask_names(self, names: Sequence[str]) -> Bools:
        """Mask the entries of `self.names` that are in `names`."""
        return convert.to_bools(pc.is_in(self.names, value_set=convert.to_strings(names)))

    def add_prefix(self, prefix: str) -> Tokens:
        return Tokens(convert.concatenate_strings(prefix, self.names), self.ids, self.text)

    def deduplicate_per_text(self) -> Tokens:
        """Keep first occurrences, in their order."""
        width = max(len(self.names), 1)
        pairs = convert.to_ints(pc.unique(convert.to_arrow(self.text * width + self.ids)))
        text = pairs // width
        return Tokens(self.names, pairs - text * width, text)

    def build_ngrams(self, min_length: int, max_length: int, between: str) -> list[Tokens]:
        """Return the n-grams within each text, as one `Tokens` for each length."""
        ngrams_by_length = [self]
        starts = np.arange(len(self.ids) if max_length > 1 else 0)
        for step in range(1, max_length):
            shorter = ngrams_by_length[-1]
            in_range_count = np.searchsorted(starts, len(self.ids) - step)
            same_text = np.flatnonzero(
                self.text[starts[:in_range_count] + step] == shorter.text[:in_range_count]
            )
            starts = starts[same_text]
            width = max(len(self.names), 1)
            keys = shorter.ids[same_text] * width + self.ids[starts + step]
            pairs, ids = convert.factorize(convert.to_arrow(keys))
            head, last = np.divmod(convert.to_ints(pairs), width)
            names = convert.concatenate_strings(
                convert.take_rows(shorter.names, head),
                convert.take_rows(self.names, last),
                between=between,
            )
            ngrams_by_length.append(Tokens(names, ids, shorter.text[same_text]))
        return ngrams_by_length[min_length - 1 :]


def concatenate_tokens(parts: Sequence[Tokens]) -> Tokens:
    """Concatenate `parts`, whose names must be disjoint."""
    if len(parts) == 1:
        return parts[0]
    id_offsets = convert.compute_offsets(np.array([len(part.names) for part in parts]))
    return Tokens(
        pa.concat_arrays([part.names for part in parts]),
        np.concatenate(
            [part.ids + id_offset for part, id_offset in zip(parts, id_offsets, strict=False)]
        ),
        np.concatenate([part.text for part in parts]),
    )


def _build_ascii_folding(clause_mark: str) -> bytes:
    """Build a byte table that lower-cases ASCII, and maps non-token characters to spaces."""
    folded = (
        character.lower()
        if character.isalnum() or character in "_'-$"
        else clause_mark
        if character in CLAUSE_MARKS
        else " "
        for character in map(chr, range(128))
    )
    return "".join(folded).encode() + bytes(range(128, 256))


_FOLDINGS = {False: _build_ascii_folding(" "), True: _build_ascii_folding(".")}


@cache
def _compile_pattern(clause_marks: bool) -> regex.Pattern[str]:
    return regex.compile(rf"{TOKEN_PATTERN}|[\n{CLAUSE_MARKS * clause_marks}]", regex.V1)


def split_words(
    texts: pa.Array, *, clause_marks: bool = False, version: int = TOKENIZER_VERSION
) -> Tokens:
    """Tokenize each text as `tokenize` does.

    Most chunks between spaces are single tokens, and the regular expression runs once on each
    distinct remaining chunk.
    """
    offsets, data = convert.get_string_buffers(convert.concatenate_strings(texts, " "))
    folded = convert.strings_from_bytes(offsets, bytes(data).translate(_FOLDINGS[clause_marks]))
    if clause_marks:
        folded = pc.replace_substring(folded, ".", " . ")
    # Each chunk keeps its space, so that the chunks can share the texts' buffer.
    offsets, data = convert.get_string_buffers(folded)
    chunk_offsets = np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8) == ord(" ")) + 1)
    chunks = pc.dictionary_encode(convert.strings_from_bytes(chunk_offsets, data))
    distinct_chunks = pc.ascii_rtrim_whitespace(chunks.dictionary)
    names, tokens_of_chunk = _tokenize_chunks(distinct_chunks, clause_marks, version)
    tokens = tokens_of_chunk.take(chunks.indices)
    bounds = convert.to_ints(tokens.offsets)[np.searchsorted(chunk_offsets, offsets)]
    return Tokens(names, convert.to_ints(tokens.values), _repeat_text_indices(np.diff(bounds)))


def _tokenize_chunks(
    chunks: pa.Array, clause_marks: bool, version: int
) -> tuple[pa.Array, pa.Array]:
    """Return the distinct tokens, and each chunk's list of indices into them."""
    is_plain = convert.to_bools(pc.ascii_is_alnum(chunks))
    complex_chunks = convert.take_rows(chunks, np.flatnonzero(~is_plain)).to_pylist()
    joined = normalise_text("\n".join([*complex_chunks, ""]), version)
    matches = _compile_pattern(clause_marks).findall(joined)
    ends = np.flatnonzero([token == "\n" for token in matches])
    sizes = np.ones(len(chunks), np.int64)
    sizes[~is_plain] = np.diff(ends, prepend=-1) - 1
    plain = convert.take_rows(chunks, np.flatnonzero(is_plain))
    complex_tokens = convert.to_strings([token for token in matches if token != "\n"])
    names, ids = convert.factorize(pa.concat_arrays([plain, complex_tokens]))
    from_plain = np.repeat(is_plain, sizes)
    ordered = np.empty_like(ids)
    ordered[from_plain], ordered[~from_plain] = ids[: len(plain)], ids[len(plain) :]
    offsets = convert.to_arrow(convert.compute_offsets(sizes))
    return names, pa.LargeListArray.from_arrays(offsets, convert.to_arrow(ordered))


def split_characters(texts: Sequence[str], version: int = TOKENIZER_VERSION) -> Tokens:
    """Split each normalised text into characters, with one space between words."""
    spaced = [" ".join(normalise_text(text, version).split()) for text in texts]
    code_points = np.frombuffer("".join(spaced).encode("utf-32-le"), np.uint32)
    alphabet, ids = convert.factorize(convert.to_arrow(code_points))
    names = convert.to_strings([chr(code_point) for code_point in alphabet.to_pylist()])
    return Tokens(
        names, ids, _repeat_text_indices(np.fromiter(map(len, spaced), np.int64, len(spaced)))
    )


def _repeat_text_indices(lengths: Ints) -> Ints:
    return np.repeat(np.arange(len(lengths)), lengths)
