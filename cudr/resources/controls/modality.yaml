# Real against unreal, obligation against permission, and certainty against possibility.
- cues: has>will, had>would
  templates:
    - If {name} {cue} enough money to {goal}, the family
    - If the {person} {cue} a {thing}, the {people}
- cues: is>will, were>would
  templates:
    - If the {place} {cue} closed, the {people}
    - If {name} {cue} able to {activity}, we
- cues: hope>can, wish>could
  templates:
    - The {people} want to {goal}, and I {cue} they
    - "{name} is going to the {place}, and I {cue} I"
- cues: requires>must, allows>can
  templates:
    - The {place} {cue} a {thing}. In other words, the {people}
- cues: certain>will, possible>might
  templates:
    - The {person} says it is {cue} that the {people}
- cues: sure>will, worried>might
  templates:
    - "{name} is at the {place}, and I am {cue} that {other_name}"
