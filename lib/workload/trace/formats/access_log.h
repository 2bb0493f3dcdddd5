#pragma once

#include "lib/text/table_file.h"

namespace spillway {

// Both point into the line.
struct AccessLine {
  std::string_view target;
  std::string_view user_agent;
};

// Gives nothing unless `line` records one HTTP request: it has a method, a target and a status, in any order.
std::optional<AccessLine> ReadAccessLine(std::string_view line);
inline bool IsAccessLine(std::string_view line) { return ReadAccessLine(line).has_value(); }

// A log with a line of fields between spaces for each request, as nginx, Apache, Envoy, HAProxy and the
// clouds' load balancers write. No layout is assumed, so a format of the user's own will do. Its columns are
// time, method, path, status and user_agent. Other lines, such as the server's own messages, are left out.
class AccessLog final : public TableFile {
 public:
  static Result<AccessLog> Open(TextFile file);

 private:
  explicit AccessLog(TextFile file) : TableFile(std::move(file)) {}

  Result<bool> ReadRow(TableRow& row) override;
};

}  // namespace spillway
