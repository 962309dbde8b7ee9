"""Numbers as people write them."""

import polars as pl

MISSING = ["", "na", "n/a", "nan", "-nan", "<na>", "null", "none", "#n/a", "#value!", "#div/0!", "#num!"]

_GROUPED = r"^[+-]?[1-9]\d{{0,2}}({}\d{{3}})+({}\d*)?$"
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_COMMA_DECIMAL = r"^[+-]?[\d. ']*,\d+([eE][+-]?\d+)?$"
_POINT_DECIMAL = r"^[+-]?[\d, ']*\.\d+([eE][+-]?\d+)?$"


def is_missing(texts: pl.Series) -> pl.Series:
    """Mark the texts that stand for a missing value."""
    return _tidy(texts).str.to_lowercase().is_in(MISSING)


def is_number(texts: pl.Series) -> pl.Series:
    """Mark the texts that are numbers with either decimal mark, or are missing."""
    parsed = parse_numbers(texts, ".").is_not_null()
    return parsed if parsed.all() else parsed | parse_numbers(texts, ",").is_not_null()


def parse_numbers(texts: pl.Series, decimal: str) -> pl.Series:
    """Convert texts to Float64: NaN for a missing value, and null for anything else that is not a number.

    >>> parse_numbers(pl.Series(["1.234,5", "#N/A", "1.5"]), ",").to_list()
    [1234.5, nan, None]
    """
    plain = texts
    if decimal == ",":
        plain = texts.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False)
    if not numbers.has_nulls():
        return numbers
    rest = numbers.is_null().arg_true()
    return numbers.scatter(rest, _parse_slowly(texts.gather(rest), decimal))


def guess_decimal(texts: pl.Series, separator: str) -> tuple[str, str | None]:
    """Return a column's decimal mark and, if the column does not settle it, a text that could be read either way."""
    texts = _tidy(texts)
    unclear = texts.str.contains(_EITHER_WAY)
    clear = texts.filter(~unclear)
    commas, points = clear.str.contains(_COMMA_DECIMAL).sum(), clear.str.contains(_POINT_DECIMAL).sum()
    if commas or points:
        return ("," if commas > points else "."), None
    # Semicolons are what spreadsheets write where the decimal mark is a comma.
    usual, other = (",", ".") if separator == ";" else (".", ",")
    doubtful = texts.filter(unclear & texts.str.contains(other, literal=True))
    return usual, (doubtful[0] if len(doubtful) else None)


def _tidy(texts: pl.Series) -> pl.Series:
    """Undo padding, full-width digits and typographic minus signs."""
    # NFKC alone would turn 10² into 102.
    texts = texts.fill_null("").str.replace_all(r"\p{No}", "?").str.normalize("NFKC")
    return texts.str.strip_chars().str.replace_all("[−–]", "-")


def _parse_slowly(texts: pl.Series, decimal: str) -> pl.Series:
    """Parse the texts that are not plain numbers: padded, missing, or with their thousands marked."""
    texts = _tidy(texts)
    foreign, mark, point = (",", "[, '’]", r"\.") if decimal == "." else (".", "[. '’]", ",")
    grouped = texts.str.contains(_GROUPED.format(mark, point))
    plain = texts.str.replace_all(mark, "").zip_with(grouped, texts.str.replace(foreign, "?", literal=True))
    numbers = plain.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return numbers.set(is_missing(texts), float("nan"))
