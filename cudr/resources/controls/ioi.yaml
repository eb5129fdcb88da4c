# Indirect object identification (Wang et al. 2023). The other person gives in the second prompt.
- cues: "{name}>{other_name}, {other_name}>{name}"
  templates:
    - When {name} and {other_name} went to the {place}, {cue} gave a {thing} to
    - After {name} and {other_name} left the {place}, {cue} handed the {thing} to
    - While {name} and {other_name} were waiting at the {place}, {cue} passed a {thing} to
    - Then {name} and {other_name} found a {thing} at the {place}. {cue} decided to give it to
    - "{time}, {name} and {other_name} met at the {place}, and {cue} offered a {thing} to"
    - Before {name} and {other_name} reached the {place}, {cue} gave the {thing} to
