"""Looking for one scene in two splits of a training set."""

from .report import save_audit
from .search import Audit, Pair, audit_set

__all__ = ["Audit", "Pair", "audit_set", "save_audit"]
