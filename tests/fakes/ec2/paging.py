"""Pages, which may be short, or empty and yet not the last."""

import itertools

from tests.fakes.errors import aws_error


class Pages:
    def __init__(self, faults):
        self._faults = faults
        self._rests = {}
        self._numbers = itertools.count(1)

    def page(self, request, read):
        """Return (rows, the reply's other fields). Only a first page calls `read`."""
        token = request.get("NextToken")
        if token is None:
            rows, was_empty = read(), False
        elif token in self._rests:
            rows, was_empty = self._rests[token]
        else:
            raise aws_error("InvalidPaginationToken")
        empty = not was_empty and self._faults.strikes(self._faults.empty_pages)
        asked = request.get("MaxResults") or request.get("MaxRecords") or len(rows)
        size = 0 if empty else min(asked, self._faults.page_size)
        if not empty and size >= len(rows):
            return rows, {}
        token = f"page-{next(self._numbers)}"
        self._rests[token] = (rows[size:], empty)
        return rows[:size], {"NextToken": token}
