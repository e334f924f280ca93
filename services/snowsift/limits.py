"""These are the limits on input that more than one service enforces or states."""

from snowsift.errors import UnreadableFile

MAX_FILE_BYTES = 2 * 1024**3
"""This limits any one file. A scanned chart of ten thousand pages is about half of this."""

MAX_TEXT_BYTES = 64 * 1024**2
"""A text file is held in memory with its sentences. This is some twenty thousand pages of print."""

MAX_MARKUP_BYTES = 256 * 1024**2
"""This limits an HTML or RTF file, and a DOCX's unpacked parts that hold text. Markup dwarfs its text."""

MAX_MLLP_BYTES = 64 * 1024**2
"""This limits one message over MLLP, which is read in memory. It has room for a PDF of 48 MiB."""

MAX_WORKBOOK_TEXT_BYTES = 512 * 1024**2
"""A workbook keeps the text of all its cells in one list, which is copied to a temporary file."""

MAX_CAUSE_CHARACTERS = 1000
MAX_PROBLEM_CASES = 1000

MAX_BUNDLED_DOCUMENTS = 1_000_000
"""This limits one archive or table of notes. A worksheet has about as many rows."""

MAX_ARCHIVE_DEPTH = 3

MAX_ARCHIVE_DIRECTORY_BYTES = 64 * 1024**2
"""A ZIP's list of members is held in memory. This is some half a million of them."""

MAX_EXPANSION = 200
"""This limits the unpacked size over the packed.

Text packs to a fifth, and an uncompressed scan to a fiftieth.
"""

FREE_EXPANSION_BYTES = 256 * 1024**2
"""Any archive may unpack to this much, so that a few blank pages do not count as a bomb."""

MAX_MODEL_BYTES = 1024**3
"""This limits a model's file, and its members together. A `deep` model on the default encoder has a tenth."""

MAX_GWAS_FILES = 50_000
"""This limits one call. The Catalog has rows for some ten thousand articles."""

MAX_GWAS_UPLOAD_BYTES = 8 * 1024**3

MAX_GWAS_CHARACTERS = 500_000_000
"""This limits the articles that one job holds in memory. An article has about fifty thousand."""

MAX_CURATED_BYTES = 64 * 1024**2
"""This limits a curated table's file. The next three limit the table, which is held in memory."""

MAX_CURATED_ROWS = 100_000
MAX_CURATED_COLUMNS = 500
MAX_CURATED_CELLS = 5_000_000

MAX_TRAINING_SENTENCES = 2_000_000
"""This limits the documents that a table's model learns from. A pathology report has about sixty."""

MAX_PAGES = 50_000

MAX_SENTENCES = 600_000
"""This limits one document. A chart of ten thousand pages may have sixty on each."""

MAX_LINES = 1_000_000
"""This limits one document, not counting blank ones. A paragraph has at least one."""

MAX_BOXED_WORDS = 10_000_000
"""This limits one PDF or scan, whose words each have a box. A full page of print has about eight hundred."""

MAX_PAGE_PIXELS = 150_000_000
"""This is more than a letter page at 1,200 dpi, or a photo from a 108-megapixel phone."""


def check_file_size(size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise UnreadableFile(
            f"The file is larger than the limit of {limit // 1024**2:,} MiB. Split it into smaller files.",
            reason="FILE_TOO_LARGE",
        )


def most_unpacked(packed: int) -> int:
    return max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed)
