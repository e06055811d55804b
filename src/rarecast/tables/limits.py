"""Sizes past which a file is refused, before it can exhaust the machine."""

from rarecast.errors import DataError

MOST_BYTES = 4 << 30
MOST_COLUMNS = 20_000
MOST_CELLS = 500_000_000
MOST_CELL_BYTES = 1 << 20
MOST_LINE_BYTES = 16 << 20
# Tables pack up to about 30 to 1, and bombs 1,000 to 1. What is small may pack as it likes.
MOST_PACKING = 200
ALWAYS_UNPACKED_BYTES = 128 << 20
LEAST_WORKBOOK_MEMORY = 512 << 20


def workbook_memory(size: int) -> int:
    return min(MOST_BYTES, LEAST_WORKBOOK_MEMORY + MOST_PACKING * size)


def check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise DataError(
            f"It holds more than the limit of {MOST_BYTES >> 30} GiB. Split it into parts."
        )


def check_unpacked(size: int, packed_size: int) -> None:
    check_size(size)
    if size > max(ALWAYS_UNPACKED_BYTES, MOST_PACKING * packed_size):
        raise DataError(
            f"It unpacks to more than the limit of {MOST_PACKING} times its size. If it is "
            "sound, unpack it first."
        )


def check_shape(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise DataError(f"It has more than the limit of {MOST_COLUMNS:,} columns. Export fewer.")
    if rows * columns > MOST_CELLS:
        raise DataError(f"It has more than the limit of {MOST_CELLS:,} cells. Split it into parts.")


def check_cell(size: int, row: str) -> None:
    if size > MOST_CELL_BYTES:
        raise DataError(
            f"{row} has a cell over the limit of {MOST_CELL_BYTES >> 20} MiB. Shorten it, leave "
            "its column out, or close its quote."
        )


def check_line(size: int) -> None:
    if size >= MOST_LINE_BYTES:
        raise DataError(
            f"It has a line over the limit of {MOST_LINE_BYTES >> 20} MiB, or a quote that never "
            "closes. Export it with a line for each row."
        )
