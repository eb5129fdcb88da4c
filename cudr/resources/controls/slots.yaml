name: >-
  Mary, John, Anna, Tom, Lisa, David, Sarah, James, Emma, Paul, Laura, Mark, Alice, Peter, Kate,
  Daniel, Rachel, Michael, Susan, Kevin, Helen, Brian, Julia, Eric, Amy, George, Claire, Adam
place: >-
  store, park, station, library, office, market, beach, hospital, school, museum, garden, restaurant
thing: >-
  book, ticket, drink, key, letter, sandwich, map, ring, pen, blanket, camera, ball, bag, note
person: >-
  manager, teacher, driver, doctor, witness, coach, mayor, nurse, waiter, guard, pilot, judge, clerk
people: >-
  students, workers, visitors, players, drivers, guests, members, passengers, customers, teachers
things: >-
  houses, stories, rooms, roads, answers, books, towns, pictures, animals, games, cars, songs
time: >-
  Yesterday, Last week, On Monday, That evening, In the morning, After lunch, Last summer, On Friday
activity: >-
  swim, drive, cook, dance, read music, speak French, ride a horse, play chess, ski, type, paint
goal: >-
  buy a house, travel the world, learn Spanish, open a shop, write a book, move abroad, plant trees,
  visit Rome, start a band, build a boat, go to college
