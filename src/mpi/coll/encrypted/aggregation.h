/* The start and end of this rank's link to the aggregator that the settings name, if they do. */
#ifndef EM_COLL_AGGREGATION_H
#define EM_COLL_AGGREGATION_H

/* Ends the job if a setting is bad, or if the aggregator does not admit this rank. */
void em_aggregation_start(void);

/* Hands the link's counts to the report. */
void em_aggregation_stop(void);

#endif
