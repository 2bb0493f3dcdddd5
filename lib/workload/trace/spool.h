#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <optional>
#include <system_error>
#include <vector>

namespace spillway {

// Takes any number of records in any order and gives them back sorted by `<`, in little memory: all but the
// last few go to a temporary file as sorted runs, which a Cursor merges. Throws std::system_error if that
// file fails. Once sealed it may be read from any number of threads.
template <typename Record, size_t RunLength = 32'768>
class Spool {
 public:
  class Cursor;

  void Add(const Record& record) {
    if (recent_.size() == RunLength) WriteRun();
    recent_.push_back(record);
  }
  // Must come between the last Add and the first Cursor.
  void Seal() {
    if (file_) return WriteRun();
    std::sort(recent_.begin(), recent_.end());
  }

 private:
  struct Run {
    size_t begin = 0;
    size_t end = 0;
  };
  struct Closer {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  static void Check(bool ok) {
    if (!ok) throw std::system_error(errno, std::generic_category(), "a long trace needs a temporary file");
  }

  void WriteRun() {
    std::sort(recent_.begin(), recent_.end());
    if (!file_) file_.reset(std::tmpfile());
    Check(file_ &&
          std::fwrite(recent_.data(), sizeof(Record), recent_.size(), file_.get()) == recent_.size() &&
          std::fflush(file_.get()) == 0);
    // Records that come in order make one run, however many they are.
    const size_t begin = runs_.empty() ? 0 : runs_.back().end;
    if (runs_.empty() || recent_.front() < last_written_) runs_.push_back({begin, begin});
    runs_.back().end += recent_.size();
    last_written_ = recent_.back();
    recent_.clear();
  }

  std::vector<Record> recent_;
  std::unique_ptr<std::FILE, Closer> file_;
  std::vector<Run> runs_;
  Record last_written_{};
};

// Reads a sealed spool's records in order. Must not outlive the spool.
template <typename Record, size_t RunLength>
class Spool<Record, RunLength>::Cursor {
 public:
  explicit Cursor(const Spool& spool) : spool_(&spool) {
    if (!spool.recent_.empty()) heap_.push_back({.block = spool.recent_});
    for (const Run& run : spool.runs_) Refill(heap_.emplace_back(Source{.unread = run}));
    std::ranges::make_heap(heap_, Later);
  }

  std::optional<Record> Next() {
    if (heap_.empty()) return std::nullopt;
    std::ranges::pop_heap(heap_, Later);
    Source& source = heap_.back();
    const Record record = source.block[source.next++];
    if (source.next == source.block.size()) Refill(source);
    if (source.block.empty()) {
      heap_.pop_back();
    } else {
      std::ranges::push_heap(heap_, Later);
    }
    return record;
  }

 private:
  struct Source {
    Run unread;
    std::vector<Record> block;
    size_t next = 0;
  };

  static bool Later(const Source& a, const Source& b) { return b.block[b.next] < a.block[a.next]; }

  void Refill(Source& source) const {
    constexpr size_t kBlockLength = 256;
    source.next = 0;
    source.block.resize(std::min(kBlockLength, source.unread.end - source.unread.begin));
    if (source.block.empty()) return;
    const size_t bytes = source.block.size() * sizeof(Record);
    const auto offset = static_cast<off_t>(source.unread.begin * sizeof(Record));
    Check(pread(fileno(spool_->file_.get()), source.block.data(), bytes, offset) ==
          static_cast<ssize_t>(bytes));
    source.unread.begin += source.block.size();
  }

  const Spool* spool_;
  std::vector<Source> heap_;
};

}  // namespace spillway
