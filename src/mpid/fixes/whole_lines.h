/* MPICH leaves standard output unbuffered, where puts writes a line and its end separately. All
 * ranks leave finalize at the same moment, so the lines that they print next would be spliced. */
#ifndef EM_FIXES_WHOLE_LINES_H
#define EM_FIXES_WHOLE_LINES_H

/* Leaves alone a buffer that the program has chosen. */
void em_write_whole_lines(void);

#endif
