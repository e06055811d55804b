# Simulated data for the demo: no value comes from a real plant, bank or patient.
# Settings for the side table cards, which other tables join.
format: 1

key_columns: [card_id, updated_at, loaded_at]  # that no file may lack
drop: []  # never joined

decimal: "."  # for a file that does not show its own
missing: []  # your own markers; number columns already know NA, null, ? and the like
columns:
  category: [card_id, on_watch]
  date: {updated_at: year-first, loaded_at: year-first}
  number: [credit_limit]
