#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "lib/api/json.h"
#include "lib/report/table.h"

namespace spillway::convert {

// What the user is told beside the converted resources.
class Notes {
 public:
  // Lists `object` as not carried over, unless an Original was made of it.
  void AddIfUnread(const Json& object);
  [[nodiscard]] std::string Text() const;

 private:
  friend class Original;

  std::set<std::string> read_;
  Table dropped_;
  Table checks_;
};

// One of the user's objects. Each field is taken out as it is converted, and what is left is listed, so that
// not even a field that we have never heard of is dropped in silence.
class Original {
 public:
  using Reasons = std::map<std::string_view, std::string_view>;  // By field name.

  // `notes` must outlive this.
  Original(Json object, Notes& notes);

  // Wraps another object, whose notes go to the same Notes as this one's.
  [[nodiscard]] Original Beside(Json object) const { return {std::move(object), notes_}; }

  [[nodiscard]] const Json& Peek(std::string_view pointer) const { return At(rest_, pointer); }
  // Removes and returns the value at `pointer`, or null if it is absent.
  Json Take(const std::string& pointer);
  // Removes and returns the string at `pointer`, or an empty one if it is absent.
  std::string TakeText(const std::string& pointer) { return TextAt(Take(pointer), ""); }
  // Removes from the mapping at `pointer` those of `keys` that it has, and returns them as a mapping.
  Json TakeEach(const std::string& pointer, std::initializer_list<const char*> keys);
  // Removes the fields of the mapping at `pointer` that have the values in `defaults`.
  void TakeDefaults(const std::string& pointer, const Json& defaults);

  // Tells the user that `what` was not carried over, and why.
  void Drop(std::string_view what, std::string_view why);
  // Lists the fields that are left in the mapping at `pointer`, and takes it out.
  void DropRest(const std::string& pointer, const Reasons& reasons = {});
  // Lists the object's own labels and annotations, but for those that Kubernetes keeps there.
  void DropMetadata();
  // Tells the user of something that was carried over, but may not work as it did.
  void Check(std::string_view advice);

 private:
  Json rest_;
  std::string title_;
  Notes& notes_;
};

// Such as "Deployment embed".
std::string TitleOf(const Json& object);

}  // namespace spillway::convert
