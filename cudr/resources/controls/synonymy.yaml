# The second prompt has a word of another meaning, so neither answer is a copy of a cue.
- cues: >-
    big>large, tiny>small, quick>fast, wealthy>rich, simple>easy, difficult>hard, silent>quiet,
    odd>strange, ancient>old, brief>short, costly>expensive, filthy>dirty, dull>boring,
    lovely>beautiful, risky>dangerous, clever>smart, chilly>cold, powerful>strong, awful>terrible,
    unhappy>sad, broad>wide, noisy>loud, amusing>funny, vital>important, accurate>correct,
    inexpensive>cheap, frightening>scary, vacant>empty
  templates:
    - The {things} were {cue}, or in other words,
    - "{name} called the {things} {cue}, which means that they are"
    - The {person} said that the {things} were {cue}, really very
    - The {things} here are {cue}, and the ones over there are just as
    - "{name} explained that {cue} is another word for"
    - "{name} found the {things} {cue}, and {other_name} agreed that they were"
