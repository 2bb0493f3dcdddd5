#include "lib/net/address_book.h"

#include <gmock/gmock.h>

namespace spillway::net {
namespace {

using testing::ElementsAre;

// A book whose name server answers only when the test says.
class AddressBookTest : public testing::Test {
 protected:
  void Ask() {
    book_.Get([this](const Result<AddressBook::Addresses>& found) {
      got_.push_back(found.ok() ? found->front() : found.error().message);
    });
  }

  EventLoop loop_;
  std::vector<AddressBook::Done> lookups_;
  std::vector<std::string> got_;
  AddressBook book_{loop_, [this](AddressBook::Done done) { lookups_.push_back(std::move(done)); }};
};

TEST_F(AddressBookTest, ABurstSharesTheLookupThatBeganBeforeIt) {
  Ask();
  Ask();
  ASSERT_EQ(lookups_.size(), 1);
  lookups_[0](AddressBook::Addresses{"a"});
  Ask();
  EXPECT_THAT(got_, ElementsAre("a", "a", "a"));
  EXPECT_EQ(lookups_.size(), 1);
}

TEST_F(AddressBookTest, OldAddressesServeWhileARenewalHangsOrFails) {
  lookups_[0](AddressBook::Addresses{"a"});
  book_.Doubt();
  Ask();
  lookups_.at(1)(Fail("timed out"));
  Ask();
  book_.Doubt();
  lookups_.at(2)(AddressBook::Addresses{"b"});
  Ask();
  EXPECT_THAT(got_, ElementsAre("a", "a", "b"));
}

TEST_F(AddressBookTest, AFailureIsNotRemembered) {
  Ask();
  lookups_[0](Fail("no such host"));
  Ask();
  lookups_.at(1)(AddressBook::Addresses{"a"});
  EXPECT_THAT(got_, ElementsAre("no such host", "a"));
}

}  // namespace
}  // namespace spillway::net
