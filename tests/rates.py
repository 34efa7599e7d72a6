"""Rollout files as a logger at another rate would have written them."""

import numpy as np
from scipy.interpolate import make_interp_spline


def logged_at(arrays, fps, degree=1):
    """Arrays with their `fps`, sampled at another rate. Degree 0 takes the latest frame."""
    frames, sampled = len(arrays["qpos"]), {"fps": fps}
    times = np.arange(int((frames - 1) * fps / arrays["fps"] + 1e-6) + 1) * arrays["fps"] / fps
    for name in ("qpos", "ref_qpos"):
        poses = make_interp_spline(np.arange(frames), arrays[name], degree)(times + 1e-9)
        poses[:, 3:7] /= np.linalg.norm(poses[:, 3:7], axis=1, keepdims=True)
        sampled[name] = poses
    return sampled


def poses_of(rollout):
    """The arrays of a plain file, with quaternions whose signs do not jump."""
    arrays = {"qpos": rollout.qpos.copy(), "ref_qpos": rollout.ref_qpos.copy()}
    for poses in arrays.values():
        poses[1:, 3:7] *= np.cumprod(np.sign((poses[1:, 3:7] * poses[:-1, 3:7]).sum(axis=1)))[:, None]
    return arrays | {"fps": 50}
