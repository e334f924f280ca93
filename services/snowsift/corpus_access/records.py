"""These functions say what a curated table's row describes. Its subject is the id of a document or a case."""


def subject_of(is_by_case: bool, case_id: str, document_id: str) -> str:
    """Among cases, a document without one stands for itself. It gets a space, with which no case begins."""
    return (case_id or f" {document_id}") if is_by_case else document_id


def ids_of(is_by_case: bool, subject: str) -> tuple[str, str]:
    """Returns the ids of a subject's case and document, of which one is empty."""
    if not is_by_case:
        return "", subject
    return ("", subject[1:]) if subject.startswith(" ") else (subject, "")


def order(date: str, document_id: str) -> tuple[bool, str, str]:
    """Returns the key that sorts a case's documents: by date, and those without one last."""
    return not date, date, document_id
