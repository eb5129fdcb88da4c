# Words that only a negated clause licenses, against their positive twins.
- cues: not>anything, indeed>something
  templates:
    - "{time}, the {person} did {cue} say"
    - At the {place}, {name} did {cue} notice
- cues: never>anything, finally>something
  templates:
    - The {people} waited, and the {person} {cue} told them
    - "{name} searched the {place} and {cue} found"
- cues: nobody>anything, somebody>something
  templates:
    - The {person} said that {cue} had stolen
    - "{time}, {cue} at the {place} had seen"
- cues: not>nor, certainly>and
  templates:
    - "{name} could {cue} {activity},"
- cues: neither>nor, both>and
  templates:
    - The {person} spoke to {cue} {name}
- cues: never>any, already>some
  templates:
    - "{name} wants to {goal} and has {cue} saved"
- cues: nobody>ever, somebody>already
  templates:
    - "{name} heard that {cue} at the {place} had"
