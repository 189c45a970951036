// Classic programs include this. What it declared is in plcuda/prelude.h, which every function
// gets.
