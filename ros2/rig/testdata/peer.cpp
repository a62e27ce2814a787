// A stand-in for a ROS 2 program: Fast DDS with generated types, and the names and
// QoS that rmw_fastrtps uses. It obeys lines on standard input, and prints what it sees.
//
//   peer DOMAIN default|localhost|ADDRESS     where it looks for other nodes
//   pub|sub TOPIC KIND QOS [HASH]             QOS has r for reliable and t for transient-local
//   send TOPIC TEXT
//   wait TOPIC                                for a subscriber
//   burst TOPIC COUNT RATE                    each String is "INDEX NANOSECONDS"
#include <chrono>
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/domain/DomainParticipantListener.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>
#include <fastrtps/utils/IPLocator.h>
#include <iomanip>
#include <iostream>
#include <mutex>
#include <sstream>
#include <thread>

#include "types.cxx"
#include "typesPubSubTypes.cxx"

using namespace eprosima::fastdds::dds;
namespace rtps = eprosima::fastrtps::rtps;
using std::string;
using std_msgs::msg::Text;
using Clock = std::chrono::steady_clock;

void say(const string &line) {
  static std::mutex turn;
  std::lock_guard<std::mutex> lock(turn);
  std::cout << line << std::endl;
}

string now() { return std::to_string(std::chrono::nanoseconds(Clock::now().time_since_epoch()).count()); }

string hex(const uint8_t *bytes, size_t size) {
  std::ostringstream out;
  for (size_t i = 0; i < size; i++) out << std::hex << std::setw(2) << std::setfill('0') << int(bytes[i]);
  return out.str();
}

string show(const Text &m) { return m.data(); }
string show(const std_msgs::msg::UInt8MultiArray &m) { return hex(m.data().data(), m.data().size()); }

string show(const rig::msg::Survey &m) {
  std::ostringstream out;
  out << std::setprecision(17) << m.note() << " " << m.header().sec() << "." << m.header().nanosec() << " " << m.header().frame_id();
  for (auto &p : m.points()) out << " " << int(p.kind()) << "," << p.x() << "," << p.y();
  return out.str();
}

string show(const diagnostic_msgs::msg::DiagnosticArray &m) {
  string out;
  for (auto &s : m.status()) {
    out += "[" + std::to_string(s.level()) + "|" + s.name() + "|" + s.message() + "|" + s.hardware_id();
    for (auto &v : s.values()) out += "|" + v.name() + "=" + v.text();
    out += "]";
  }
  return out;
}

template <class Info> auto show(const Info &m) -> decltype(m.nodes(), string()) {
  string out;
  for (auto &node : m.nodes()) {
    out += node.space() + node.name();
    for (auto &gid : node.readers()) out += " reader=" + hex(gid.data().data(), 16);
    for (auto &gid : node.writers()) out += " writer=" + hex(gid.data().data(), 16);
  }
  return out;
}

template <class M> void fill(M &, const string &) {}
void fill(Text &m, const string &text) { m.data(text); }

void fill(std_msgs::msg::UInt8MultiArray &m, const string &text) {
  m.layout().dim().resize(1);
  m.layout().dim()[0].label("bytes");
  m.data().assign(text.begin(), text.end());
}

void fill(rig::msg::Survey &m, const string &text) {
  m.note(text);
  m.header().sec(-7), m.header().nanosec(123456789), m.header().frame_id("map");
  m.points().resize(text.size());
  for (size_t i = 0; i < text.size(); i++) m.points()[i].kind(text[i]), m.points()[i].x(i / 3.0), m.points()[i].y(-1e9 / text[i]);
}

struct Kind : DataReaderListener {
  TypeSupport type;
  virtual void send(DataWriter *, const string &text, bool echo) = 0;
};

template <class M, class Support> struct KindOf : Kind {
  KindOf(const char *name) {
    type = TypeSupport(new Support);
    type->setName(name);
    type->auto_fill_type_object(false);
    type->auto_fill_type_information(false);
  }
  void send(DataWriter *writer, const string &text, bool echo) override {
    M m;
    fill(m, text);
    if (!writer->write(&m)) say("failed to write");
    if (echo) say("sent " + writer->get_topic()->get_name() + " " + show(m));
  }
  void on_data_available(DataReader *reader) override {
    M m;
    SampleInfo info;
    while (reader->take_next_sample(&m, &info) == ReturnCode_t::RETCODE_OK)
      if (info.valid_data) say("got " + reader->get_topicdescription()->get_name() + " " + show(m) + " @" + now());
  }
};

struct Watcher : DomainParticipantListener {
  template <class Data> static string text(const Data &data) { return string(data.begin(), data.end()); }
  template <class Info> void endpoint(const string &role, const Info &e) {
    say(role + " " + e.topicName().to_string() + " " + e.typeName().to_string() + " " + text(e.m_qos.m_userData.data_vec()) + " " +
        hex(e.guid().guidPrefix.value, 12) + hex(e.guid().entityId.value, 4));
  }
  void on_participant_discovery(DomainParticipant *, rtps::ParticipantDiscoveryInfo &&p) override {
    say((p.status == p.DISCOVERED_PARTICIPANT ? "participant " : p.status == p.REMOVED_PARTICIPANT ? "left " : "changed ") + text(p.info.m_userData.data_vec()));
  }
  void on_publisher_discovery(DomainParticipant *, rtps::WriterDiscoveryInfo &&w) override {
    if (w.status == w.DISCOVERED_WRITER) endpoint("writer", w.info);
  }
  void on_subscriber_discovery(DomainParticipant *, rtps::ReaderDiscoveryInfo &&r) override {
    if (r.status == r.DISCOVERED_READER) endpoint("reader", r.info);
  }
};

template <class Qos> Qos configure(Qos qos, const string &flags, const string &hash) {
  qos.reliability().kind = flags.find('r') != string::npos ? RELIABLE_RELIABILITY_QOS : BEST_EFFORT_RELIABILITY_QOS;
  qos.durability().kind = flags.find('t') != string::npos ? TRANSIENT_LOCAL_DURABILITY_QOS : VOLATILE_DURABILITY_QOS;
  qos.history().kind = KEEP_LAST_HISTORY_QOS;
  qos.history().depth = flags.find('d') != string::npos ? 4000 : 10;  // d is deep
  qos.resource_limits().max_samples_per_instance = 4000;
  qos.endpoint().history_memory_policy = rtps::PREALLOCATED_WITH_REALLOC_MEMORY_MODE;
  qos.data_sharing().off();
  string data = hash.empty() ? "" : "typehash=" + hash + ";";
  qos.user_data().data_vec({data.begin(), data.end()});
  return qos;
}

DomainParticipantQos participantQos(const string &reach) {
  DomainParticipantQos qos;
  string enclave = "enclave=/peer;";
  qos.user_data().data_vec({enclave.begin(), enclave.end()});
  if (reach == "default") return qos;
  auto udp = std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>();
  udp->maxInitialPeersRange = 32;
  qos.transport().use_builtin_transports = false;
  qos.transport().user_transports.push_back(udp);
  if (reach == "localhost") {
    udp->interfaceWhiteList.push_back("127.0.0.1");
    return qos;
  }
  rtps::Locator_t peer;
  rtps::IPLocator::setIPv4(peer, reach);
  qos.wire_protocol().builtin.initialPeersList.push_back(peer);
  return qos;
}

int main(int, char **argv) {
  using namespace rmw_dds_common::msg;
  const char *nodes = "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_";
#define KIND(M, name) new KindOf<M, M##PubSubType>(name)
  std::map<string, Kind *> kinds = {
      {"string", KIND(std_msgs::msg::Text, "std_msgs::msg::dds_::String_")},
      {"bytes", KIND(std_msgs::msg::UInt8MultiArray, "std_msgs::msg::dds_::UInt8MultiArray_")},
      {"survey", KIND(rig::msg::Survey, "rig::msg::dds_::Survey_")},
      {"diagnostics", KIND(diagnostic_msgs::msg::DiagnosticArray, "diagnostic_msgs::msg::dds_::DiagnosticArray_")},
      {"humble", KIND(Humble, nodes)},
      {"jazzy", KIND(Jazzy, nodes)},
  };
  auto factory = DomainParticipantFactory::get_instance();
  auto participant = factory->create_participant(std::stoi(argv[1]), participantQos(argv[2]), new Watcher, StatusMask::none());
  auto publisher = participant->create_publisher(PUBLISHER_QOS_DEFAULT);
  auto subscriber = participant->create_subscriber(SUBSCRIBER_QOS_DEFAULT);
  std::map<string, Topic *> topics;
  std::map<string, std::pair<Kind *, DataWriter *>> writers;

  for (string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    string verb, name, kind, flags, hash;
    words >> verb >> name;
    if (verb == "pub" || verb == "sub") {
      words >> kind >> flags >> hash;
      Kind *k = kinds.at(kind);
      k->type.register_type(participant);
      if (!topics[name]) topics[name] = participant->create_topic(name, k->type.get_type_name(), TOPIC_QOS_DEFAULT);
      if (verb == "pub")
        writers[name] = {k, publisher->create_datawriter(topics[name], configure(DATAWRITER_QOS_DEFAULT, flags, hash))};
      else
        subscriber->create_datareader(topics[name], configure(DATAREADER_QOS_DEFAULT, flags, hash), k);
      continue;
    }
    auto [k, writer] = writers.at(name);
    if (verb == "send") {
      k->send(writer, line.substr(std::min(line.size(), verb.size() + name.size() + 2)), true);
    } else if (verb == "wait") {
      for (PublicationMatchedStatus s; writer->get_publication_matched_status(s), s.current_count == 0;)
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    } else if (verb == "burst") {
      long count, rate;
      words >> count >> rate;
      auto start = Clock::now();
      for (long i = 0; i < count; i++) {
        std::this_thread::sleep_until(start + std::chrono::nanoseconds(i * 1000000000 / rate));
        k->send(writer, std::to_string(i) + " " + now(), false);
      }
    }
  }
  participant->delete_contained_entities();
  factory->delete_participant(participant);
}
