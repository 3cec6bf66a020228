"""Motion files, as people have them, into one canonical skeleton."""

from vidcap.media.motion.read import Motion, read_motions
from vidcap.media.motion.rigs import JointMap, read_joint_map

__all__ = ["JointMap", "Motion", "read_joint_map", "read_motions"]
