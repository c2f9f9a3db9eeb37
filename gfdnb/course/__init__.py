"""The teaching kit: student and instructor copies, an offline book and a capstone."""
