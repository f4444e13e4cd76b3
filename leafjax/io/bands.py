"""Which of a file's bands are red, green and blue, by what the file says of them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from leafjax.errors import LeafjaxError

_RGB = ((600, 650, 695), (510, 550, 590), (430, 470, 505))
"""The least, the best and the greatest wavelength for each, in nanometres."""
_WAVELENGTHS = {
    "lwir|thermal|tir|swir|ndvi|ndre|dsm|pan|panchro|panchromatic": 10_000,
    "red ?edge|re": 720,
    "nir|ir|infra ?red": 840,
    "coastal|uv": 420,
    "red": 650,
    "green": 550,
    "blue": 470,
}
_LETTERS = {"r": "red", "g": "green", "b": "blue", "n": "nir", "a": "alpha"}


class Band(NamedTuple):
    name: str = ""
    role: str = ""
    """Its colour interpretation, such as red, alpha or undefined."""
    metadata: Mapping[str, str] = {}


class Choice(NamedTuple):
    colours: list[int]
    """Red, green and blue, or one grey band."""
    alpha: int | None


def choose_bands(bands: Sequence[Band]) -> Choice:
    """A name or a wavelength outranks the role, which GDAL fills in unasked for 3 or 4 bands."""
    names = _own_words([band.name for band in bands])
    stated = [_wavelength(name, band.metadata) for name, band in zip(names, bands, strict=True)]
    alphas = [
        index
        for index, band in enumerate(bands)
        if names[index] in ("alpha", "mask") or (band.role == "alpha" and not stated[index])
    ]
    others = [index for index in range(len(bands)) if index not in alphas]
    lengths = {index: stated[index] or _wavelength(bands[index].role, {}) for index in others}
    colours = []
    for least, best, most in _RGB:
        near = [(not stated[i], abs(n - best), i) for i, n in lengths.items() if least <= n <= most]
        colours += [min(near)[2]] if near else []
    if len(colours) < 3:
        if len(others) != 1 and (len(others) != 3 or any(lengths.values())):
            listed = ", ".join(band.name or band.role or "undefined" for band in bands[:12])
            raise LeafjaxError(
                f"its {len(bands)} bands ({listed}) are not named red, green and blue. "
                "Give them these descriptions, or export it as RGB"
            )
        colours = others
    return Choice(colours, alphas[0] if alphas else None)


def are_rgb(bands: Sequence[Band]) -> bool:
    try:
        return len(choose_bands(bands).colours) == 3
    except LeafjaxError:
        return False


def _own_words(names: Sequence[str]) -> list[str]:
    """Without the words that all share, as in red_clover_1, red_clover_2 and red_clover_3."""
    spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower() for name in names)
    words = [re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?", name) for name in spaced]
    shared = set.intersection(*map(set, words))
    texts = [" ".join(word for word in each if word not in shared) for each in words]
    return [_LETTERS.get(text, text) for text in texts]


def _wavelength(name: str, metadata: Mapping[str, str]) -> float:
    """In nanometres, or 0 if it is not known."""
    keys = {re.sub("[^a-z]", "", key.lower()): text for key, text in metadata.items()}
    texts = [t for k, t in keys.items() if re.fullmatch("(cent[a-z]+)?wavelength([un]m)?", k)]
    word = next((n for words, n in _WAVELENGTHS.items() if re.search(rf"\b({words})\b", name)), 0)
    if word or re.fullmatch(r"([\d.]+ )?[\d.]+( (nm|[uµμ]m|nanomet\w+|micromet\w+))?", name):
        texts.append(name)
    for number in map(float, re.findall(r"\d+(?:\.\d+)?", " ".join(texts))):
        nanometres = number if number % 1 == 0 or number > 15 else 1000 * number
        if 300 <= nanometres <= 15_000:
            return nanometres
    return word
