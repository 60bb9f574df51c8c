-- Counts a result for which its destination had no room. A repeat of this script counts it twice, which only a metric shows.
count_dropped_result()
return reply({})
