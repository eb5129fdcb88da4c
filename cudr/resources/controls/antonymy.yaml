# The second prompt has a word of another scale, so neither answer is a copy of a cue.
- cues: >-
    big>small, good>bad, old>new, long>short, high>low, hot>cold, fast>slow, rich>poor,
    strong>weak, easy>hard, dark>light, wet>dry, cheap>expensive, happy>sad, true>false,
    wide>narrow, clean>dirty, full>empty, loud>quiet, thick>thin, safe>dangerous,
    simple>complex, public>private, beautiful>ugly, ancient>modern, smooth>rough, open>closed,
    deep>shallow
  templates:
    - Some of the {things} were {cue}, while others were
    - "{name} could not tell whether the {things} were {cue} or"
    - The {things} were neither {cue} nor
    - "{name} expected the {things} to be {cue}, but in fact they were"
    - The {person} has seen all kinds of {things}, both {cue} and
    - Far from being {cue}, the {things} turned out to be
    - "{name} knows that the opposite of {cue} is"
