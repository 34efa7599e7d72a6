name: h1
mjcf: h1
height: 1.798
mass: 51.44
feet:
  left: {body: left_ankle_link, at: [0.0525, 0.0, -0.07]}
  right: {body: right_ankle_link, at: [0.0525, 0.0, -0.07]}
keypoints:
  root: {body: pelvis}
  left_hip: {body: left_hip_roll_link}
  left_knee: {body: left_knee_link}
  left_ankle: {body: left_ankle_link}
  right_hip: {body: right_hip_roll_link}
  right_knee: {body: right_knee_link}
  right_ankle: {body: right_ankle_link}
  torso: {body: torso_link}
  left_shoulder: {body: left_shoulder_roll_link}
  left_elbow: {body: left_elbow_link}
  left_wrist: {body: left_elbow_link, at: [0.2892, 0.0005, -0.0283]}
  right_shoulder: {body: right_shoulder_roll_link}
  right_elbow: {body: right_elbow_link}
  right_wrist: {body: right_elbow_link, at: [0.2892, -0.0005, -0.0283]}
joints:
  left_hip_yaw: {group: left_leg, opposite: right_hip_yaw, sign: -1}
  left_hip_roll: {group: left_leg, opposite: right_hip_roll, sign: -1}
  left_hip_pitch: {group: left_leg, opposite: right_hip_pitch, sign: 1}
  left_knee: {group: left_leg, opposite: right_knee, sign: 1}
  left_ankle: {group: left_ankle, opposite: right_ankle, sign: 1}
  right_hip_yaw: {group: right_leg, opposite: left_hip_yaw, sign: -1}
  right_hip_roll: {group: right_leg, opposite: left_hip_roll, sign: -1}
  right_hip_pitch: {group: right_leg, opposite: left_hip_pitch, sign: 1}
  right_knee: {group: right_leg, opposite: left_knee, sign: 1}
  right_ankle: {group: right_ankle, opposite: left_ankle, sign: 1}
  torso: {group: waist, opposite: torso, sign: -1}
  left_shoulder_pitch: {group: left_arm, opposite: right_shoulder_pitch, sign: 1}
  left_shoulder_roll: {group: left_arm, opposite: right_shoulder_roll, sign: -1}
  left_shoulder_yaw: {group: left_arm, opposite: right_shoulder_yaw, sign: -1}
  left_elbow: {group: left_arm, opposite: right_elbow, sign: 1}
  right_shoulder_pitch: {group: right_arm, opposite: left_shoulder_pitch, sign: 1}
  right_shoulder_roll: {group: right_arm, opposite: left_shoulder_roll, sign: -1}
  right_shoulder_yaw: {group: right_arm, opposite: left_shoulder_yaw, sign: -1}
  right_elbow: {group: right_arm, opposite: left_elbow, sign: 1}
