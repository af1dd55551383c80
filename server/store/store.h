// What the collector asks of a database. Query logic stands above this, once for every engine.
//
// So that an engine can be a cluster: stored data is immutable and keyed by agent, sequence and
// index, and nothing is promised across calls. All methods are thread-safe.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "frametap/v1/ingest.pb.h"
#include "proto/model/options.h"
#include "server/store/snapshot_id.h"

namespace frametap {

// Later than any time in a batch, with room left for arithmetic.
inline constexpr int64_t kEndOfTime = int64_t{1} << 62;

// The data of one service's processes that have all of `labels`, in [since, until).
struct Filter {
  std::string service;
  Labels labels;
  int64_t since_unix_ns = 0;
  int64_t until_unix_ns = kEndOfTime;
};

// Long work asks this often, and gives up with any status other than OK.
using Interrupt = absl::FunctionRef<absl::Status()>;

// An agent as of its latest batch.
struct Agent {
  v1::Process process;
  v1::ProcessStatus status;
  int64_t made_unix_ns = 0;
  int64_t received_unix_ns = 0;  // By the collector's clock.
};

enum class AgentScope { kAll, kNotEnded };
enum class ProfileParts { kFunctions, kFunctionsAndTree };

struct StoredSnapshot {
  SnapshotId id;
  const v1::Process& process;
  const v1::Snapshot& snapshot;
};

// What has arrived of one agent's share of a recording.
struct RecordingPart {
  uint64_t events = 0;
  uint64_t bytes = 0;
  bool finished = false;
};

// The exceptions of one type, origin and catch site in one agent.
struct ErrorSum {
  uint64_t agent_id = 0;
  v1::ErrorCount seen;
  // The count with each report of BLINDNESS_BUDGET scaled up to its own length. Such reports come
  // in bursts, which the share of a long range would not make up for.
  uint64_t scaled = 0;
  // The ends of the first and last reports.
  int64_t first_unix_ns = 0;
  int64_t last_unix_ns = 0;
};

// A stretch of one agent's error reports that are alike: they have one blindness, and each saw all
// of its time, or some, or none.
struct ErrorSight {
  uint64_t agent_id = 0;
  int64_t end_unix_ns = 0;
  // Of the part that lies in the range.
  double covered_ns = 0;
  double observed_ns = 0;
  v1::Blindness blindness = v1::BLINDNESS_UNSPECIFIED;
  bool no_application_code = false;
};

// How much is kept. Whichever is reached first applies.
struct Retention {
  int64_t age_ns = 0;
  uint64_t bytes = 0;  // Zero for a shared store, which has no such limit.
};

// What retention has taken from one range of one service. Zero stands for nothing.
struct Expiry {
  int64_t before_unix_ns = 0;         // Data of any kind.
  int64_t events_before_unix_ns = 0;  // Trace blocks, which may go sooner.
  // Old calls and errors are kept only as the sums of slots. This is the widest such slot.
  int64_t slot_ns = 0;
  // The widest that an end of the range cuts. The range has all of that slot, or none.
  int64_t cut_slot_ns = 0;
};

struct Usage {
  uint64_t bytes = 0;
  uint64_t free_bytes = 0;  // On the disk. Zero for a shared store.
};

// The kinds of entry in the registry. The numbers are stored.
enum class Registry {
  kRecordings = 1,
  kProbes = 2,
  kPauses = 3,
  kProbeConditions = 4,
  // These only pass between the collectors of a shared store.
  kLeases = 5,
  kRecordingOrders = 6,
  kHitLimits = 7,
  kCollectors = 8,
};

// The entries of one kind that one service has, or has had.
struct Shelf {
  Registry registry = Registry::kRecordings;
  std::string service;
  uint64_t revision = 0;  // Changes whenever they do.
};

class Store {
 public:
  // Gives true for more, false for enough, or a failure to pass on.
  template <typename... Row>
  using Visitor = absl::FunctionRef<absl::StatusOr<bool>(const Row&...)>;

  virtual ~Store() = default;

  // Whether other collectors may be using it too. Each call is then a trip over the network, and
  // gives ABORTED if a part of the store cannot be reached.
  virtual bool IsShared() const { return false; }
  // For noticing what other collectors change. A store that is not shared gives none.
  virtual absl::StatusOr<std::vector<Shelf>> ReadShelves(std::span<const Registry> /*kinds*/) {
    return std::vector<Shelf>();
  }

  // Stores valid requests, skipping batches that it has. After OK they survive a loss of power.
  // After a failure any of them may be stored, and appending them again is right.
  virtual absl::Status Append(std::span<const v1::ConnectRequest* const> requests) = 0;

  // Does the background work that is due. It changes no answer, and may be stopped at any point.
  virtual absl::Status Maintain(int64_t now_unix_ns, Interrupt interrupt) = 0;

  // Removes what is too old or too much, detail first, and frees its space. It works in short
  // steps, and may be stopped at any point. For one thread at a time.
  virtual absl::Status Expire(const Retention& retention, int64_t now_unix_ns,
                              Interrupt interrupt) = 0;
  // Read after some data, it covers all that the data lacked.
  virtual absl::StatusOr<Expiry> ReadExpiry(const Filter& filter) = 0;
  virtual absl::StatusOr<Usage> ReadUsage() = 0;

  // Visits, piece by piece, a file that holds the whole store as of one moment.
  virtual absl::Status Backup(Interrupt interrupt, Visitor<std::string_view> visit) = 0;

  // The audit log. An entry is named by its time and service, and a put replaces. The scan gives
  // the latest first, and takes an empty service for any.
  virtual absl::Status PutAuditEntry(int64_t unix_ns, std::string_view service,
                                     std::string_view entry) = 0;
  virtual absl::Status ScanAuditEntries(const Filter& filter, Visitor<std::string_view> visit) = 0;

  // Every service that has data, in order.
  virtual absl::StatusOr<std::vector<std::string>> ReadServices() = 0;

  // The agents whose life, from their start to their latest batch, overlaps the range.
  virtual absl::StatusOr<std::vector<Agent>> ReadAgents(const Filter& filter, AgentScope scope) = 0;

  // Leaves out the ids that no stream has defined.
  virtual absl::StatusOr<absl::flat_hash_map<uint64_t, v1::Function>> ReadFunctions(
      std::span<const uint64_t> ids) = 0;

  // The sum of the windows that end in the range, within the bounds of ProfileMerger.
  virtual absl::StatusOr<v1::Profile> MergeProfile(const Filter& filter, ProfileParts parts,
                                                   Interrupt interrupt) = 0;

  // Visits the gaps that overlap the range, reason by reason, each with its agent's id.
  virtual absl::Status ScanGaps(const Filter& filter, std::span<const v1::GapReason> reasons,
                                Visitor<uint64_t, v1::Gap> visit) = 0;

  // Visits the snapshots that end in the range, latest first, if they are `wanted`. That may be
  // given a snapshot's function id, line, trigger and probe id alone.
  virtual absl::Status ScanSnapshots(const Filter& filter, Visitor<v1::Snapshot> wanted,
                                     Visitor<StoredSnapshot> visit) = 0;

  // Visits the snapshots with this id: one or none, unless two batches' hashes collide.
  virtual absl::Status FindSnapshot(SnapshotId id, Visitor<StoredSnapshot> visit) = 0;

  // From now on the probe's snapshots are numbered as they are stored, and those past `max_hits`
  // are left out, though a shared store still has them as snapshots. Zero means no limit.
  virtual absl::Status OpenHitLog(uint64_t probe_id, uint64_t max_hits) = 0;
  virtual absl::StatusOr<uint64_t> CountHits(uint64_t probe_id) = 0;
  // Visits them in that order, but for the first `skip`.
  virtual absl::Status ScanHits(uint64_t probe_id, uint64_t skip,
                                Visitor<StoredSnapshot> visit) = 0;

  // Visits sums that together hold, once, each error report that ends in the range.
  virtual absl::Status ScanErrorSums(const Filter& filter, Visitor<ErrorSum> visit) = 0;
  virtual absl::Status ScanErrorSight(const Filter& filter, Visitor<ErrorSight> visit) = 0;
  // Visits the latest snapshot in the range of an exception with the type and origin of `error`.
  virtual absl::Status FindErrorExample(const Filter& filter, const v1::ErrorCount& error,
                                        Visitor<StoredSnapshot> visit) = 0;

  // Visits the crashes in the range, latest first, each as a batch with its process, its end and
  // its crash alone. Gives how many there are, visited or not.
  virtual absl::StatusOr<uint64_t> ScanCrashes(const Filter& filter, Visitor<v1::Batch> visit) = 0;

  // Visits the blocks that overlap the range, each with its agent's id: thread by thread, and in
  // order within a thread. A `recording_id` of zero stands for any.
  virtual absl::Status ScanTraceBlocks(const Filter& filter, uint64_t recording_id,
                                       Visitor<uint64_t, v1::TraceBlock> visit) = 0;

  // By agent id.
  virtual absl::StatusOr<absl::flat_hash_map<uint64_t, RecordingPart>> ReadRecordingParts(
      uint64_t recording_id) = 0;

  // The registry holds small values that the collector itself makes. A put replaces.
  virtual absl::Status PutEntry(Registry registry, std::string_view service, uint64_t key,
                                std::string_view value) = 0;
  virtual absl::Status DeleteEntry(Registry registry, std::string_view service, uint64_t key) = 0;
  virtual absl::StatusOr<std::vector<std::string>> ReadEntries(Registry registry,
                                                               std::string_view service) = 0;
};

}  // namespace frametap
