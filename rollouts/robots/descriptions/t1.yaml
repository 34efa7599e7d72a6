name: t1
mjcf: t1
height: 1.169
mass: 31.61
feet:
  left: {body: left_foot_link, at: [0.01, 0.0, -0.03]}
  right: {body: right_foot_link, at: [0.01, 0.0, -0.03]}
keypoints:
  root: {body: Trunk}
  left_hip: {body: Hip_Roll_Left}
  left_knee: {body: Shank_Left}
  left_ankle: {body: left_foot_link}
  right_hip: {body: Hip_Roll_Right}
  right_knee: {body: Shank_Right}
  right_ankle: {body: right_foot_link}
  torso: {body: Trunk}
  left_shoulder: {body: AL2}
  left_elbow: {body: left_hand_link}
  left_wrist: {body: left_hand_link, at: [0.0, 0.239, 0.0002]}
  right_shoulder: {body: AR2}
  right_elbow: {body: right_hand_link}
  right_wrist: {body: right_hand_link, at: [0.0, -0.239, 0.0002]}
joints:
  AAHead_yaw: {group: head, opposite: AAHead_yaw, sign: -1}
  Head_pitch: {group: head, opposite: Head_pitch, sign: 1}
  Left_Shoulder_Pitch: {group: left_arm, opposite: Right_Shoulder_Pitch, sign: 1}
  Left_Shoulder_Roll: {group: left_arm, opposite: Right_Shoulder_Roll, sign: -1}
  Left_Elbow_Pitch: {group: left_arm, opposite: Right_Elbow_Pitch, sign: 1}
  Left_Elbow_Yaw: {group: left_arm, opposite: Right_Elbow_Yaw, sign: -1}
  Right_Shoulder_Pitch: {group: right_arm, opposite: Left_Shoulder_Pitch, sign: 1}
  Right_Shoulder_Roll: {group: right_arm, opposite: Left_Shoulder_Roll, sign: -1}
  Right_Elbow_Pitch: {group: right_arm, opposite: Left_Elbow_Pitch, sign: 1}
  Right_Elbow_Yaw: {group: right_arm, opposite: Left_Elbow_Yaw, sign: -1}
  Waist: {group: waist, opposite: Waist, sign: -1}
  Left_Hip_Pitch: {group: left_leg, opposite: Right_Hip_Pitch, sign: 1}
  Left_Hip_Roll: {group: left_leg, opposite: Right_Hip_Roll, sign: -1}
  Left_Hip_Yaw: {group: left_leg, opposite: Right_Hip_Yaw, sign: -1}
  Left_Knee_Pitch: {group: left_leg, opposite: Right_Knee_Pitch, sign: 1}
  Left_Ankle_Pitch: {group: left_ankle, opposite: Right_Ankle_Pitch, sign: 1}
  Left_Ankle_Roll: {group: left_ankle, opposite: Right_Ankle_Roll, sign: -1}
  Right_Hip_Pitch: {group: right_leg, opposite: Left_Hip_Pitch, sign: 1}
  Right_Hip_Roll: {group: right_leg, opposite: Left_Hip_Roll, sign: -1}
  Right_Hip_Yaw: {group: right_leg, opposite: Left_Hip_Yaw, sign: -1}
  Right_Knee_Pitch: {group: right_leg, opposite: Left_Knee_Pitch, sign: 1}
  Right_Ankle_Pitch: {group: right_ankle, opposite: Left_Ankle_Pitch, sign: 1}
  Right_Ankle_Roll: {group: right_ankle, opposite: Left_Ankle_Roll, sign: -1}
