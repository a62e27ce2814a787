// A stand-in for a ROS 2 program on Cyclone DDS's default settings. It publishes
// one transient-local String on /report, and stays until its input ends.
#include <dds/dds.h>
#include <stdio.h>

#include "string_.h"

int main(void) {
  dds_entity_t node = dds_create_participant(0, NULL, NULL);
  dds_qos_t *qos = dds_create_qos();
  dds_qset_durability(qos, DDS_DURABILITY_TRANSIENT_LOCAL);
  dds_entity_t topic = dds_create_topic(node, &std_msgs_msg_dds__String__desc, "rt/report", NULL, NULL);
  if (dds_write(dds_create_writer(node, topic, qos, NULL), &(std_msgs_msg_dds__String_){"from cyclone"}) < 0) return 1;
  while (getchar() != EOF) {}
  return dds_delete(node);
}
