"""Differential privacy for the sensitive attribute, or for whole rows.

`RowPrivatePlugInClassifier` protects each row's features, label and group. Everything else here
protects the sensitive value alone: X and y are not protected, and what X already reveals about a
person's group stays revealed. See docs/privacy.md.
"""

from .accountant import PrivacyAccountant
from .column.classifier import PrivatePlugInClassifier
from .library import BudgetError
from .record import PrivacyRecord, Release
from .tools.audit import PrivateAudit, private_audit
from .tools.responses import randomize_sensitive_features
from .tools.selection import private_select
from .tools.synthesis import synthesize_sensitive_features
from .whole_rows.classifier import RowPrivatePlugInClassifier

__all__ = [
    "BudgetError",
    "PrivacyAccountant",
    "PrivacyRecord",
    "PrivateAudit",
    "PrivatePlugInClassifier",
    "Release",
    "RowPrivatePlugInClassifier",
    "private_audit",
    "private_select",
    "randomize_sensitive_features",
    "synthesize_sensitive_features",
]
