"""Motion files, as people have them, into one canonical skeleton."""

from vidcap.motion.files.joint_map import JointMap, read_joint_map
from vidcap.motion.files.read import Motion, each_motion, read_motions

__all__ = ["JointMap", "Motion", "each_motion", "read_joint_map", "read_motions"]
