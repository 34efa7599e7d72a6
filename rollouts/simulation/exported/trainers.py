"""Each trainer's own way of describing a policy, translated to the keys of `Description`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rollouts.robots import Robot

Keys = dict[str, Any]


def from_mjlab(metadata: Mapping[str, str]) -> Keys:
    """What newer mjlab adds to the metadata: an entry for each term, with semicolons inside an entry."""
    keys: Keys = {}
    if lengths := metadata.get("observation_terms_history_length"):
        keys["observation_history_lengths"] = lengths
    for key, neutral in (("scale", {1}), ("clip", {-np.inf, np.inf})):
        if text := metadata.get(f"observation_terms_{key}"):
            entries, names = text.split(","), metadata["observation_names"].split(",")
            if len(entries) != len(names):
                raise ValueError(f"observation_terms_{key} has {len(entries)} values for {len(names)} terms")
            numbers = ([float(number) for number in entry.split(";")] for entry in entries)
            terms = zip(names, numbers, strict=True)
            keys[f"observation_{key}s"] = {name: values for name, values in terms if set(values) != neutral}
    return keys


def from_wbc(config: Keys) -> Keys:
    tracking, action, described = config["tracking"], config["action"], config["actor_observations"]
    names = ["wbc_command" if name == "command" else name for name in tracking["actor_observation_names"]]
    terms = {
        new: described.get(old, {})
        for new, old in zip(names, tracking["actor_observation_names"], strict=True)
    }
    return {
        "joint_names": config["joint_names"],
        "joint_stiffness": config["stiffness"],
        "joint_damping": config["damping"],
        "default_joint_pos": config["default_joint_pos"],
        "action_scale": action["scale"],
        "action_mode": action["action_mode"],
        "observation_names": names,
        "observation_history_lengths": tracking.get("actor_history_length", 1),
        "observation_scales": _per_term(terms, "scale"),
        "observation_clips": _per_term(terms, "clip"),
        "anchor_body_name": tracking["anchor_body_name"],
        "step_dt": config["policy_step_dt"],
    }


def from_unitree(config: Keys, robot: Robot, own: Keys) -> Keys:
    order, action, terms = (
        config["joint_ids_map"],
        config["actions"]["JointPositionAction"],
        config["observations"],
    )
    if not set(order) <= set(range(len(robot.joints))):
        raise ValueError(
            f"joint_ids_map goes past the {len(robot.joints)} joints of the robot. Check --robot"
        )
    if action.get("joint_ids") not in (None, list(range(len(order)))):
        raise ValueError("the action has joint_ids, but it must drive every joint of joint_ids_map")
    return {
        "joint_names": [robot.joints[index] for index in order],
        **{
            f"joint_{key}": own.get(f"joint_{key}") or _in_policy_order(key, config[key], order, robot)
            for key in ("stiffness", "damping")
        },
        "default_joint_pos": config["default_joint_pos"],
        "action_scale": action["scale"],
        "action_offset": action.get("offset"),
        "action_clip": action.get("clip"),
        "observation_names": list(terms),
        "observation_history_lengths": [term.get("history_length", 1) for term in terms.values()],
        "observation_scales": _per_term(terms, "scale"),
        "observation_clips": _per_term(terms, "clip"),
        "anchor_body_name": robot.torso,
        "step_dt": config["step_dt"],
    }


def _in_policy_order(key: str, gains: list[float], order: list[int], robot: Robot) -> list[float]:
    """deploy.yaml does not say whose order its gains have. In the right one, left and right are alike."""
    readings = {tuple(gains)} if len(gains) == len(order) else set()
    if len(gains) > max(order):
        readings.add(tuple(gains[joint] for joint in order))
    if len(readings) > 1:
        opposite = robot.opposite_joint
        twins = [order.index(opposite[joint] if opposite[joint] in order else joint) for joint in order]
        readings = {reading for reading in readings if np.allclose(reading, np.take(reading, twins))}
    if len(readings) != 1:
        raise ValueError(
            f"nothing shows which joint each {key} belongs to. Give joint_{key}, in the policy's order, in a "
            "YAML file named as the policy and beside it"
        )
    return list(readings.pop())


def _per_term(terms: Keys, key: str) -> Keys:
    return {name: term[key] for name, term in terms.items() if term.get(key) is not None}
