- cues: >-
    John>he, Tom>he, David>he, James>he, Paul>he, Mark>he, Peter>he, Daniel>he, Kevin>he, George>he,
    Mary>she, Anna>she, Lisa>she, Sarah>she, Emma>she, Laura>she, Alice>she, Susan>she, Helen>she,
    Julia>she
  templates:
    - "{time}, {cue} went to the {place} because"
    - When {cue} lost the {thing},
    - After {cue} learned to {activity},
    - Although {cue} wanted to {goal},
- cues: >-
    father>his, uncle>his, brother>his, son>his, grandfather>his, husband>his,
    mother>her, aunt>her, sister>her, daughter>her, grandmother>her, wife>her
  templates:
    - At the {place}, my {cue} could not find
    - "{time}, my {cue} put the {thing} in"
- cues: boy>himself, man>himself, girl>herself, woman>herself, boys>themselves, girls>themselves
  templates:
    - "{time}, the {cue} at the {place} hurt"
