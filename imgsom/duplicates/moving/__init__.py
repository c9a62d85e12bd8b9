"""Setting copies aside in a folder, and putting them back. Nothing is deleted or overwritten."""

from imgsom.duplicates.moving.plan import plan_move
from imgsom.duplicates.moving.setting_aside import move_copies
from imgsom.duplicates.moving.undo import undo_move

__all__ = ["move_copies", "plan_move", "undo_move"]
