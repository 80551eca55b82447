SELECT mark FROM arrivals WHERE group_id = $(groupId) AND number = $(arrival)
