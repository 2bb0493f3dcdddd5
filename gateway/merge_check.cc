#include "gateway/merge_check.h"

#include <algorithm>

#include "lib/protocols/merged_answers.h"
#include "lib/protocols/replies.h"

namespace spillway::gateway {
namespace {

// How many checks may get no answer before checking stops. A single one may have met a passing fault.
constexpr int kMaxFailures = 3;
// The most bytes of requests and answers that are kept for a check. It is also the most that a call carries.
constexpr size_t kMaxGatheredBytes = size_t{16} << 20;
// This many batches' worth of lone answers, with no check passed among them, show that none is likely to.
constexpr int kBatchesToWait = 16;
// Lone answers that must agree before what they have beside their rows counts as constant.
constexpr int kTimesForConstant = 4;
// The most kinds of request that are remembered, since callers choose them. Forgetting a kind wastes
// one merged call.
constexpr size_t kMaxKinds = 4096;

size_t Hash(std::string_view text) { return std::hash<std::string_view>()(text); }

// The merge key without the headers, which follow a zero byte.
size_t KindOf(const protocols::Query& query) {
  return Hash(std::string_view(query.merge_key).substr(0, query.merge_key.find('\0')));
}

}  // namespace

int MergeCheck::AllowedRows(const Backend& backend) const {
  return backend.unchecked ? std::min(backend.batch_size, proven_rows_) : backend.batch_size;
}

bool MergeCheck::IsStuck(const Backend& backend) const {
  return backend.batch_size > 1 && AllowedRows(backend) == 1 &&
         (failures_ == kMaxFailures || lone_answers_ / kBatchesToWait > backend.batch_size);
}

bool MergeCheck::Bars(const protocols::Query& query) const {
  if (extras_.empty()) return false;
  const auto known = extras_.find(KindOf(query));
  return known != extras_.end() && known->second.differs;
}

bool MergeCheck::Trusts(const protocols::Query& first, const protocols::Parts& parts) {
  const auto is_new = [&](const protocols::Body& part) {
    return protocols::FirstDifference(first.Substance(part.View()), *only_answer_, protocols::kNegligible)
        .has_value();
  };
  if (only_answer_ && std::ranges::any_of(parts.bodies, is_new)) {
    proven_rows_ = 1;
    return false;
  }
  if (parts.extras.empty()) return true;
  if (extras_.size() >= kMaxKinds) extras_.clear();
  Extras& extras = extras_[KindOf(first)];
  if (extras.times > 0 && extras.hash != Hash(parts.extras)) extras.differs = true;
  return !extras.differs && extras.times >= kTimesForConstant;
}

Exchanges MergeCheck::NoteLone(const std::shared_ptr<Exchange>& exchange, const Backend& backend,
                               int max_rows) {
  LearnExtras(*exchange);
  const int rows = exchange->query->rows;
  const int full = std::min(backend.batch_size, max_rows);
  if (AllowedRows(backend) >= full || rows >= full || failures_ == kMaxFailures || !checking_.samples.empty())
    return {};

  lone_answers_ = std::min(lone_answers_ + 1, INT_MAX - 1);
  Batch& batch = gathering_[Hash(exchange->query->merge_key)];
  const size_t bytes =
      exchange->request.body.size() + exchange->query->merge_key.size() + exchange->reply.body.size();
  const bool is_out_of_room = gathered_bytes_ + bytes > kMaxGatheredBytes;
  const bool fits = batch.rows + rows <= full && !is_out_of_room;
  if (fits) {
    batch.samples.push_back({.exchange = exchange, .alone = exchange->reply});
    batch.rows += rows;
    gathered_bytes_ += bytes;
  }
  if (fits && batch.rows < full) return {};

  if (batch.samples.size() > 1) checking_ = std::move(batch);
  checking_.proves = is_out_of_room ? checking_.rows : full;
  gathering_.clear();
  gathered_bytes_ = 0;
  Exchanges members;
  members.reserve(checking_.samples.size());
  for (const Sample& sample : checking_.samples) members.push_back(sample.exchange);
  return members;
}

std::string MergeCheck::Judge(bool answered) {
  using enum protocols::MergedAnswers::Verdict;
  const Batch batch = std::exchange(checking_, {});
  if (!answered) {
    ++failures_;
    return "a merged call got no answer that could be split";
  }
  protocols::MergedAnswers answers;
  Json alone;
  for (const auto& [exchange, reply] : batch.samples) {
    alone = exchange->query->Substance(ViewOf(reply));
    // The answer cannot be compared, as with a NaN. A later check may do.
    if (alone.is_discarded()) return "";
    answers.Add(alone, exchange->query->Substance(ViewOf(exchange->reply)));
  }
  const auto verdict = answers.Judge().verdict;
  if (verdict == kUnclear) return "";
  if (verdict == kDiffer) {
    failures_ = kMaxFailures;
    return "merged answers differ from single ones";
  }
  lone_answers_ = 0;
  // A check of equal answers adds nothing to a smaller one that could tell rows apart.
  if (verdict == kAllOne && proven_rows_ > 1 && !only_answer_) return "";
  proven_rows_ = batch.proves;
  only_answer_.reset();
  if (verdict == kAllOne) only_answer_ = std::move(alone);
  return "";
}

void MergeCheck::Close() {
  failures_ = kMaxFailures;
  gathering_.clear();
  checking_ = {};
}

void MergeCheck::LearnExtras(const Exchange& exchange) {
  const protocols::Query* query = exchange.query.get();
  const auto known = extras_.empty() ? extras_.end() : extras_.find(KindOf(*query));
  if (known == extras_.end() || known->second.differs) return;
  const Result<protocols::Parts> parts = query->Split({&query, 1}, ViewOf(exchange.reply), {});
  if (!parts.ok()) return;
  Extras& extras = known->second;
  const size_t hash = Hash(parts->extras);
  extras = {.hash = hash,
            .times = std::min(extras.times + 1, kTimesForConstant),
            .differs = extras.times > 0 && extras.hash != hash};
}

}  // namespace spillway::gateway
